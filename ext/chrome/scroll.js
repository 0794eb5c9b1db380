// Starts to scroll if the page is taller than at the last scroll, and returns one of
// the states that wait.go describes. Its globals last from call to call, and are
// hidden from the page.
() => {
	if (globalThis.isMoving) {
		return "moving";
	}
	const height = document.scrollingElement?.scrollHeight ?? 0;
	if (height <= window.innerHeight) {
		return "fits";
	}
	if (height <= globalThis.scrolledTo) {
		return "resting";
	}
	globalThis.scrolledTo = height;
	globalThis.isMoving = true;

	// A page learns what is in view only when a frame is drawn. It must see its end
	// leave the window before the scroll, or it will not notice it come back.
	const nextFrame = () => new Promise((resolve) => requestAnimationFrame(resolve));
	(async () => {
		await nextFrame();
		await nextFrame();
		window.scrollTo({ top: height, behavior: "instant" }); // A style sheet may ask for a slow glide.
		await nextFrame();
		await nextFrame();
		globalThis.isMoving = false;
	})();
	return "started";
}
