module.exports = {
	title: "Guide",
	url: "https://example.com",
	baseUrl: "/docs/",
	trailingSlash: true,
	presets: [["classic", { docs: { routeBasePath: "/" }, blog: false }]],
	themeConfig: { navbar: { title: "Guide" } },
};
