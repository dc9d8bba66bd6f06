import wellworn


@wellworn.tool(effect="read")
def get_loan(id: str) -> dict:
    return {"title": "Emma", "due": "2031-05-06"}


@wellworn.tool(effect="write")
def renew(id: str) -> dict:
    return {"due": "2031-05-20"}


@wellworn.tool(effect="read")
def choose(among: list[str] | None = None, question: str = "", shelf: str = "") -> str:
    return among[-1] if among else "nothing"


@wellworn.tool(effect="read")
def collect(pattern: str = "", question: str = "", among: list[str] | None = None, parcel: str = "") -> str:
    return f"collected {pattern or parcel}"
