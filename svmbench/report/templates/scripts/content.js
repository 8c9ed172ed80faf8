// The data that page/__init__.py embeds. Its text comes from users' files, so it enters the page only as text nodes.
const bytes = Uint8Array.from(atob(document.getElementById("content").textContent), (char) => char.charCodeAt(0));
const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));

export const content = await new Response(stream).json();
