"""The tarball, and the checks that Galaxy and ansible-test make of it."""

import re
import shutil
import tarfile

import pytest

from tests.support import cache, cores, release
from tests.support.cache import call

SHIPPED = {"MANIFEST.json", "FILES.json", "CHANGELOG.md", "LICENSE", "README.md", "ansible.cfg", "requirements.txt"}
SHIPPED |= {"docs", "examples", "meta", "playbooks", "plugins", "roles"}


def test_the_tarball_holds_the_product_and_nothing_else(tarball):
    with tarfile.open(tarball) as archive:
        names = archive.getnames()
    assert {name.partition("/")[0] for name in names} == SHIPPED
    assert [name for name in names if "__pycache__" in name or "/." in name] == []


@pytest.mark.long
def test_the_galaxy_importer_accepts_it(tarball, tmp_path):
    path = cores.path_for("2.19", "galaxy-importer")
    status, output = release.run("python", "-m", "galaxy_importer.main", tarball, cwd=tmp_path, PATH=path)
    assert status == 0 and "Importer processing completed successfully" in output, output
    assert [line for line in output.splitlines() if line.startswith(("ERROR", "WARNING"))] == []


def home_with_pip(core):
    """A home in whose cache ansible-test finds a bootstrap script for each release of pip that it pins."""
    home = cache.ROOT / "ansible-test"
    directory = home / ".ansible/test/cache"
    directory.mkdir(parents=True, exist_ok=True)
    [pins] = cores.environment(core).parent.glob("lib/*/site-packages/ansible_test/_internal/python_requirements.py")
    for version in re.findall(r"pip='([\d.]+)'", pins.read_text()):
        shutil.copy(release.ROOT / "tests/support/get_pip.py", directory / f"get_pip_{version.replace('.', '_')}.py")
    return str(home)


def waive_dropped_rules(installed):
    """2.16 takes a leading underscore for a deprecation, and wants each __init__.py empty. 2.19 does neither."""
    underscored = [*installed.glob("plugins/modules/_*.py"), *installed.glob("plugins/lookup/_*.py")]
    filled = [file for file in installed.glob("plugins/module_utils/**/__init__.py") if file.stat().st_size]
    waived = dict.fromkeys(underscored, "validate-modules:collections-no-underscore-on-deprecation")
    waived |= dict.fromkeys(filled, "empty-init!skip")
    (installed / "tests/sanity").mkdir()
    lines = [f"{file.relative_to(installed)} {rule}\n" for file, rule in waived.items()]
    (installed / "tests/sanity/ignore-2.16.txt").write_text("".join(lines))


@pytest.mark.long
@pytest.mark.parametrize("core", cores.CORES)
def test_ansible_test_sanity(core, tarball, tmp_path):
    installed = release.install(tarball, tmp_path)
    (installed / "tests").mkdir()
    shutil.copy(release.ROOT / "tests/config.yml", installed / "tests")
    call("git", "init", installed)
    versions = [cores.CORES[core][1]]
    path = cores.path_for(core)
    if core == "2.16":
        waive_dropped_rules(installed)
        versions.append("3.6")
        path += f":{cores.python('3.6').parent}"
    for version in versions:
        only = ["--test=import", "--test=compile"] if version == "3.6" else []
        # The newest core's pylint installs a package from GitHub, and the tests need only PyPI.
        only += ["--skip-test=pylint"] if core == "newest" else []
        argv = ["ansible-test", "sanity", f"--python={version}", *only]
        status, output = release.run(*argv, cwd=installed, PATH=path, HOME=home_with_pip(core))
        assert status == 0, output
