/** What each adapter adds to a small call of its engine. */
@NullMarked
package io.weir.benchmarks.engines;

import org.jspecify.annotations.NullMarked;
