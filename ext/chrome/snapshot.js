// Returns the document as HTML. A long one is cut just past maxBytes, so that
// the caller can still see that it is too long.
(url, maxBytes) => {
	const root = document.documentElement;

	// After history.pushState, relative links no longer start from the page's URL.
	const base = document.querySelector("base[href]");
	const folder = (u) => new URL(".", u).href;
	if (!base && folder(document.baseURI) != folder(url)) {
		document.head?.prepend(Object.assign(document.createElement("base"), { href: document.baseURI }));
	}
	document.querySelector("meta[charset]")?.setAttribute("charset", "utf-8");

	const shadowRoots = [];
	const search = (node) => {
		for (const { shadowRoot } of node.querySelectorAll("*")) {
			if (shadowRoot) {
				shadowRoots.push(shadowRoot);
				search(shadowRoot);
			}
		}
	};
	search(document);
	const html = shadowRoots.length == 0
		? root.outerHTML
		: root.cloneNode(false).outerHTML.replace(/<\/html>$/, (end) => root.getHTML({ shadowRoots }) + end);

	const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) + "\n" : "";
	return (doctype + html).slice(0, maxBytes + 1);
}
