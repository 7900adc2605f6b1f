/**
 * The format that the {@code history} exporter writes, and its reader. It needs Gson, is not API,
 * and may change in any release, but the files that {@code docs/history.md} describes stay
 * readable.
 */
@NullMarked
package io.weir.wire.history;

import org.jspecify.annotations.NullMarked;
