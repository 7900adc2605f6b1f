/** Reads settings from their sources, and says what is wrong with them. */
@NullMarked
package io.weir.core.internal.config;

import org.jspecify.annotations.NullMarked;
