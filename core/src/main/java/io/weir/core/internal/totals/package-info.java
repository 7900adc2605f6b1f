/** Adds values to the totals of an agent, of its peers and of its operations. */
@NullMarked
package io.weir.core.internal.totals;

import org.jspecify.annotations.NullMarked;
