import react from "@vitejs/plugin-react";

export default { base: "/shop/", plugins: [react()] };
