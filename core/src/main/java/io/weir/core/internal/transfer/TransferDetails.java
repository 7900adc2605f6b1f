package io.weir.core.internal.transfer;

import io.weir.spi.Direction;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import org.jspecify.annotations.Nullable;

/** A copy of what the list shows of a transfer. It can be filled again, which allocates nothing. */
final class TransferDetails {
  PeerKey peer = PeerKey.UNKNOWN;
  Direction direction = Direction.TX;
  long bytes;
  @Nullable String id;
  @Nullable String traceId;
  @Nullable String spanId;
  long serial; // It is 0 if the transfer has not been listed.

  ListedTransfer.Builder describe(Labels agent) {
    return ListedTransfer.builder(agent, peer.backend(), peer.text(), direction)
        .serial(serial)
        .bytes(bytes)
        .id(id)
        .trace(traceId, spanId);
  }
}
