/**
 * The telemetry files of NIXL agents, and the collector that watches them. A <em>ring</em> holds an
 * agent's raw events until one reader consumes them; a <em>store</em> holds its totals for any
 * number of readers. NIXL writes those two. A <em>tap file</em> holds exact totals by peer, and the
 * open transfers. Each is a {@code FileKind}.
 *
 * <p>Readers use positional I/O and never map a file: its writer may truncate it at any moment, and
 * touching a mapping past the end of its file can kill the JVM.
 */
@NullMarked
package io.weir.nixl;

import org.jspecify.annotations.NullMarked;
