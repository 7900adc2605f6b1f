/** What goes into a query of a Prometheus, and the series that come back. */
@NullMarked
package io.weir.cli.promql;

import org.jspecify.annotations.NullMarked;
