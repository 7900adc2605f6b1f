/** Keeps the metrics that an agent's host declares, and bounds their series. */
@NullMarked
package io.weir.core.internal.declared;

import org.jspecify.annotations.NullMarked;
