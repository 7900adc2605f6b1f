/** {@code weir top --web}, which serves the page for any sources and histories. */
@NullMarked
package io.weir.cli.web;

import org.jspecify.annotations.NullMarked;
