/** Adds values to totals, in storage that is laid out from descriptors. */
@NullMarked
package io.weir.core.internal.aggregate;

import org.jspecify.annotations.NullMarked;
