/**
 * The page at {@code /ui}: its files, and the answers that they ask for. It is not API, and may
 * change in any release.
 */
@NullMarked
package io.weir.page;

import org.jspecify.annotations.NullMarked;
