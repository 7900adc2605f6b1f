/** Carries records from any thread to the totals, and on to exporters of raw events. */
@NullMarked
package io.weir.core.internal.queue;

import org.jspecify.annotations.NullMarked;
