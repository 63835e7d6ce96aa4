"""A lesson and the mailed page in Firefox, and in WebKit, which is Safari's engine."""

import os
import subprocess
from contextlib import contextmanager

import pytest

import moml_lite as ml
from moml_lite.course.lessons import copy_lessons
from tests.lessons import lab

pytestmark = pytest.mark.browser
PICTURE = "return arguments[0].toDataURL()"
RECORD_ERRORS = "window.errors = []; addEventListener('error', (event) => errors.push(event.message))"


@contextmanager
def firefox(needs):
    program, driver = needs("selenium", "firefox", "geckodriver")
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    options.set_preference("network.proxy.type", 0)
    options.set_preference("network.dns.disabled", True)  # so that it reaches nothing but loopback
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


@contextmanager
def webkit(needs):
    driver, screen = needs("selenium", "WebKitWebDriver", "Xvfb")
    from selenium import webdriver

    with subprocess.Popen([screen, "-displayfd", "1", "-screen", "0", "1400x1000x24"], stdout=subprocess.PIPE) as xvfb:
        try:
            environment = os.environ | {"DISPLAY": f":{int(xvfb.stdout.readline())}"}
            service = webdriver.WebKitGTKService(driver, env=environment)
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as browser:
                yield browser
        finally:
            xvfb.terminate()


@pytest.fixture(scope="module", params=[firefox, webkit])
def driver(request, needs):
    with request.param(needs) as browser:
        browser.set_window_size(1366, 900)
        browser.implicitly_wait(120)
        yield browser


def until(driver, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    return WebDriverWait(driver, 300).until(lambda _: condition())


def scrubs(driver, viewer):
    stage = viewer.find_element("css selector", ".moml-stage")
    driver.execute_script("arguments[0].scrollIntoView()", viewer)
    frame, picture = until(driver, lambda: viewer.get_attribute("data-frame")), driver.execute_script(PICTURE, stage)
    viewer.find_element("css selector", ".moml-timeline").click()
    until(driver, lambda: viewer.get_attribute("data-frame") != frame)
    return until(driver, lambda: driver.execute_script(PICTURE, stage) != picture)


def test_the_mailed_page_draws_scrubs_and_gives_the_errors(driver, tmp_path):
    result = ml.evaluate(ml.load("zero-velocity"), ml.sample("01_01"))
    driver.get(ml.show({"still": result}).save_html(tmp_path / "viewer.html").as_uri())
    driver.execute_script(RECORD_ERRORS)
    assert scrubs(driver, driver.find_element("css selector", ".moml-viewer"))
    assert f"mean {result.mpjpe(400):.0f} mm" in driver.find_element("css selector", ".moml-legend").text
    assert driver.execute_script("return errors") == []


def test_a_lesson_runs_and_its_controls_work(driver, tmp_path):
    from selenium.webdriver import Keys

    copy_lessons(tmp_path)
    with lab.serve(tmp_path, tmp_path / "home") as address:
        driver.get(address("01_streaming_motion.ipynb"))
        until(driver, lambda: driver.execute_script(f"return {lab.CONNECTED}"))
        driver.execute_script(f"({lab.WATCH})(); {lab.RUN_ALL}")
        until(driver, lambda: driver.execute_script("return watch.ran"))
        assert scrubs(driver, driver.find_element("css selector", ".moml-viewer"))

        explorer = driver.find_element("css selector", ".moml-explorer")
        driver.execute_script("arguments[0].scrollIntoView()", explorer)
        stage = explorer.find_element("css selector", ".moml-stage")
        until(driver, lambda: explorer.find_element("css selector", ".moml-viewer").get_attribute("data-frame"))
        text, picture = explorer.text, driver.execute_script(PICTURE, stage)
        explorer.find_element("css selector", ".noUi-handle").send_keys(Keys.END)
        until(driver, lambda: explorer.text != text and driver.execute_script(PICTURE, stage) != picture)
        assert driver.execute_script("return watch.errors") == []
        assert driver.execute_script(f"return document.querySelectorAll('{lab.BROKEN}').length") == 0
        driver.get("about:blank")
