// The server gives the library's own file this name, beside the page's modules.
export { default } from "uplot";
