#!/usr/bin/env bash
# Builds the benchmark's mixed site in DIR/www. It needs npm and Debian's python3.11-doc.
#
#	/python/  the Python manual, whose scripts add only ornaments
#	/docs/    30 pages of Docusaurus, which are whole before their scripts run
#	/shop/    51 pages of Vite and React, which are empty shells
#	/news/    30 plain pages. All load one script, which fills in a price on half of them.
set -euo pipefail
export NO_UPDATE_NOTIFIER=1 # Docusaurus would look for a newer version of itself.
source=$(realpath "$(dirname "$0")")
mkdir -p "${1:?usage: build.sh DIR}"
cd "$1"
mkdir www www/api www/news
www=$PWD/www
cp -r "$source/shop" "$source/docs" .

cp -rL /usr/share/doc/python3.11/html "$www/python"
cat >"$www/index.html" <<END
<!doctype html><title>Home</title>
<a href="python/">Python</a> <a href="docs/">Guide</a> <a href="shop/">Shop</a> <a href="news/1.html">News</a>
END

build_shop() (
	cd shop
	echo '{"private": true, "type": "module"}' >package.json
	npm install --no-audit --no-fund vite@8.4 @vitejs/plugin-react@6 react@19.3 react-dom@19.3 react-router-dom@6
	npx vite build --outDir "$www/shop"
	for id in {1..50}; do
		mkdir -p "$www/shop/item/$id"
		cp "$www/shop/index.html" "$www/shop/item/$id"
		echo "{\"name\": \"Kettle K$id\", \"price\": \"$((id * 7 + 100)) euros\"}" >"$www/api/item-$id.json"
	done
	for batch in {1..5}; do
		ids=$(seq -s, $((batch * 10 - 9)) $((batch * 10)))
		echo "{\"ids\": [$ids], \"next\": $((batch < 5 ? batch + 1 : 0))}" >"$www/api/list-$batch.json"
	done
)

build_docs() (
	cd docs
	echo '{"private": true}' >package.json
	npm install --no-audit --no-fund @docusaurus/core@3.10 @docusaurus/preset-classic@3.10 @mdx-js/react@3 react@19.3 react-dom@19.3
	mkdir -p docs/part{0..2}
	echo "# Guide" >docs/index.md
	for n in {1..29}; do
		cat >"docs/part$((n % 3))/chapter$n.md" <<-END
			# Chapter $n

			## Install

			~~~js
			const chapter = await open($n);
			~~~

			:::tip
			Read the [guide](../index.md) first.
			:::

			## Settings

			| name | value |
			| --- | --- |
			| size | $n |
		END
	done
	npx docusaurus build --out-dir "$www/docs"
)

build_news() {
	cat >"$www/news/site.js" <<-'END'
		for (const offer of document.querySelectorAll(".offer")) {
			fetch(`/api/item-${offer.dataset.item}.json`).then((r) => r.json()).then((item) => offer.append(item.price));
		}
	END
	for n in {1..30}; do
		offer=""
		if ((n > 15)); then
			offer="<p>Today only: <span class=offer data-item=$n></span>"
		fi
		cat >"$www/news/$n.html" <<-END
			<!doctype html><title>News $n</title><h1>News $n</h1><p>The kettles have arrived.$offer
			<p><a href="$((n % 30 + 1)).html">Next</a><script src="site.js"></script>
		END
	done
}

build_shop
build_docs
build_news
