/** Names peers, bounds their series, and watches the transfers that are open with them. */
@NullMarked
package io.weir.core.internal.peer;

import org.jspecify.annotations.NullMarked;
