/**
 * The small HTTP server of the Prometheus endpoint and of {@code weir top --web}. It is not API,
 * and may change in any release.
 */
@NullMarked
package io.weir.wire.http;

import org.jspecify.annotations.NullMarked;
