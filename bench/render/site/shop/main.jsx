// A shop whose HTML is an empty shell. Its list grows as the reader scrolls.
import { useEffect, useRef, useState } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, Route, Routes, useParams } from "react-router-dom";

const getJSON = (name) => fetch(`/api/${name}.json`).then((response) => response.json());

function List() {
	const [ids, setIds] = useState([]);
	const [next, setNext] = useState(1);
	const end = useRef();
	useEffect(() => {
		if (!next) return;
		const observer = new IntersectionObserver(async ([entry]) => {
			if (!entry.isIntersecting) return;
			observer.disconnect();
			const batch = await getJSON(`list-${next}`);
			setIds((old) => [...old, ...batch.ids]);
			setNext(batch.next);
		});
		observer.observe(end.current);
		return () => observer.disconnect();
	}, [next]);
	return (
		<main>
			{ids.map((id) => <p key={id} style={{ height: 200 }}><Link to={`/item/${id}/`}>Item {id}</Link></p>)}
			<p ref={end}>{next ? "Loading" : "That is all"}</p>
		</main>
	);
}

function Item() {
	const { id } = useParams();
	const [item, setItem] = useState();
	useEffect(() => void getJSON(`item-${id}`).then(setItem), [id]);
	if (!item) return <p>Loading</p>;
	return <main><h1>{item.name}</h1><p>{item.price}</p></main>;
}

createRoot(document.getElementById("root")).render(
	<BrowserRouter basename="/shop/">
		<Routes>
			<Route path="/" element={<List />} />
			<Route path="/item/:id" element={<Item />} />
		</Routes>
	</BrowserRouter>,
);
