/** Runs exporters and the watch, each on a thread of its own. */
@NullMarked
package io.weir.core.internal.host;

import org.jspecify.annotations.NullMarked;
