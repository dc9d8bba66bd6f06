"""Filling in a page's forms over plain HTTP, as a browser would send them."""

from html.parser import HTMLParser


class _Forms(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.named, self.buttons, self._form, self._button = {}, [], None, None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self._form = self.named[given.get("id")] = {"action": given["action"], "fields": {}}
        elif tag == "input" and (given.get("type") not in ("radio", "checkbox", "file") or "checked" in given):
            self._form["fields"][given["name"]] = given.get("value", "")
        elif tag == "button":
            self._button = given | {"text": "", "owner": self.named[given["form"]] if "form" in given else self._form}
            self.buttons.append(self._button)

    def handle_data(self, data):
        if self._button:
            self._button["text"] += data

    def handle_endtag(self, tag):
        self._button = None if tag == "button" else self._button


def press(http, page, label, *, files=None, **typed):
    """Press the first button whose text starts with `label`. Returns the page that the browser would end on."""
    button = next(one for one in _Forms(page.text).buttons if one["text"].startswith(label))
    form, own = button["owner"], {button["name"]: button["value"]} if "name" in button else {}
    action = button.get("formaction", form["action"])
    return http.post(action, data=form["fields"] | own | typed, files=files, follow_redirects=True)
