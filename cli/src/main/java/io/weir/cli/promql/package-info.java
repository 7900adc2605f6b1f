/** Reads from a Prometheus the snapshots that each endpoint had. */
@NullMarked
package io.weir.cli.promql;

import org.jspecify.annotations.NullMarked;
