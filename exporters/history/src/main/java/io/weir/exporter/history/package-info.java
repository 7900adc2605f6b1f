/** The {@code history} exporter, which keeps incidents in a folder for the morning after. */
@NullMarked
package io.weir.exporter.history;

import org.jspecify.annotations.NullMarked;
