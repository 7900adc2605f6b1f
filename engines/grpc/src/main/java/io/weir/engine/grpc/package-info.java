/** Meters gRPC's clients and servers; start at {@link io.weir.engine.grpc.MeteredGrpc}. */
@NullMarked
package io.weir.engine.grpc;

import org.jspecify.annotations.NullMarked;
