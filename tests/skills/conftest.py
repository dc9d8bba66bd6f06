import pytest

from wellworn.skills.skills import Skills


@pytest.fixture
def skills(store):
    return Skills(store)


@pytest.fixture
def folder(tmp_path):
    """Writes a skill's folder, over any that it wrote before: `folder("Some advice.", {"tests.yaml": "…"})`."""

    def write(body="Read the label first.", files=None, *, name="wash-wool", front=None):
        path = tmp_path / "authored" / name
        front = f"name: {name}\ndescription: Wash wool. Use for jumpers and scarves." if front is None else front
        for file, text in {"SKILL.md": f"---\n{front}\n---\n{body}\n", **(files or {})}.items():
            (path / file).parent.mkdir(parents=True, exist_ok=True)
            (path / file).write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
