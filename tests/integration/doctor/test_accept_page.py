"""The acceptance page in headless Chromium."""

from ansible_collections.ibstack.infiniband.plugins.plugin_utils._accept import output
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._accept.run import Dropout
from selenium.webdriver.common.by import By

from tests.integration.doctor.test_report_page import HOSTILE, browser, click, texts  # noqa: F401
from tests.support.acceptance import cluster, play, ready, result


def test_the_verdict_comes_first_text_stays_text_and_the_hosts_sort_and_filter(browser, tmp_path):  # noqa: F811
    fleet = cluster(9)
    run = ready(fleet)
    run.dropouts["cn0009"] = Dropout(HOSTILE, busy=True)
    output.write(result(play(run, lambda pair: {"bandwidth": 90} if "cn0006" in str(pair) else None), fleet), tmp_path)
    browser.get((tmp_path / "accept.html").as_uri())

    def hosts():
        return texts(browser, "#hosts tbody tr:not([hidden]) td:first-child")

    assert texts(browser, "h1") == ["Not accepted: 2 of 9 hosts failed"]
    assert HOSTILE in texts(browser, "#findings")[0] and texts(browser, "img") == []
    assert hosts()[:3] == ["cn0006", "cn0009", "cn0001"]
    assert texts(browser, "#pairs details:first-of-type tr.error td:nth-child(4)") == ["90.00"]
    click(browser, "button", "Host")
    assert hosts() == sorted(fleet.members)
    browser.find_element(By.ID, "filter").send_keys("port-failed")
    assert hosts() == ["cn0006"]
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []
