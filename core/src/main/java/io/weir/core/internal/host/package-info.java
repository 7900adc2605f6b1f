/** Loads exporters and runs them, and the drain, on threads of their own. */
@NullMarked
package io.weir.core.internal.host;

import org.jspecify.annotations.NullMarked;
