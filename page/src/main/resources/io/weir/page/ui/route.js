/** @file What is on view. All of it is in the URL's fragment, so that a view can be shared. */

/**
 * @typedef {object} Route
 * @property {string} [view]
 * @property {string} [incident] the past incident that every view shows in place of the present
 * @property {string} [agent] the name of an agent, or of a peer that is not in view
 * @property {string} [host] tells an agent from its namesakes
 * @property {string} [peer]
 * @property {string} [backend]
 * @property {string} [id] part of a request's id
 * @property {string} [by] what shades the matrix
 * @property {string} [token] only until the page has taken it
 */

/** @returns {Route} */
export function route() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/**
 * Returns a link to another view, by default of the same incident.
 * @param {Route} to
 */
export function href(to) {
  const parts = new URLSearchParams();
  for (const [name, value] of Object.entries({ incident: route().incident, ...to })) {
    if (value !== undefined) parts.set(name, value);
  }
  return `#${parts}`;
}
