import re
from pathlib import Path

import pytest
import yaml
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core import roles

from tools import reference

ROOT = Path(__file__).resolve().parents[3]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("roles/*/README.md")])


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.page(), "run `make reference`"
    assert [file for file, text in reference.readmes().items() if file.read_text() != text] == []


@pytest.mark.parametrize("role", sorted(path.name for path in (ROOT / "roles").iterdir()))
def test_argument_specs_agree_with_the_defaults(role):
    options = reference.role_specs()[role].get("options", {})
    defaults = yaml.safe_load((ROOT / "roles" / role / "defaults/main.yml").read_text())
    shared = reference.role_specs()["ib_common"]["options"]
    own = {name: option.get("default") for name, option in options.items() if name not in shared or name in defaults}
    assert own == defaults


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_yaml_samples_set_only_variables_that_exist(page):
    samples = "".join(re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S))
    named = re.findall(r"^ *((?:ib|ofed|mpss|rdma_tuning|ipoib|opensm|ufm|lnet|gpudirect)_\w+):", samples, re.M)
    assert set(named) <= {*roles.DEFAULTS, *roles.GROUPS, "ib_serial"}
