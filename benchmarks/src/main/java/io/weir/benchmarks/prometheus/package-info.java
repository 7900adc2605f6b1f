/** What a scrape costs, and reading a fleet back from Prometheus. */
@NullMarked
package io.weir.benchmarks.prometheus;

import org.jspecify.annotations.NullMarked;
