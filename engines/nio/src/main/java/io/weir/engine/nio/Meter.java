package io.weir.engine.nio;

import io.weir.core.EventSink;
import io.weir.core.Peer;
import io.weir.engine.nio.Calls.Call;
import io.weir.spi.Direction;
import java.io.IOException;
import java.nio.channels.Channel;
import java.nio.channels.NetworkChannel;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Records the calls on one channel. A call that moves at least one byte is one transfer. */
final class Meter {
  /** A channel's method. Its arguments are passed, not captured, so that no call allocates. */
  interface Method<C, B> {
    long invoke(C channel, B buffers, long offset, int length) throws IOException;
  }

  private final @Nullable Peer peer;
  private final Calls reads;
  private final Calls writes;

  /** The id names the channel's calls in the list of transfers. */
  Meter(EventSink sink, @Nullable Peer peer, @Nullable String id) {
    Objects.requireNonNull(sink, "sink");
    this.peer = peer;
    this.reads = new Calls(sink, peer, Direction.RX, id);
    this.writes = new Calls(sink, peer, Direction.TX, id);
  }

  <C extends Channel, B> long measure(
      Direction direction, Method<C, B> method, C channel, B buffers, long offset, int length)
      throws IOException {
    try (Call call = begin(direction, channel)) {
      try {
        long bytes = method.invoke(channel, buffers, offset, length);
        call.returned(bytes);
        return bytes;
      } catch (IOException | RuntimeException e) {
        call.transfer.fail(IoErrors.statusOf(e, channel instanceof NetworkChannel));
        throw e;
      }
    }
  }

  Call begin(Direction direction, Channel channel) {
    if (direction == Direction.TX) {
      return writes.begin();
    }
    Call read = reads.begin();
    if (channel instanceof NetworkChannel) {
      read.transfer.idle(); // The other side may have nothing to say.
    }
    return read;
  }

  void close() {
    if (peer != null) {
      peer.close();
    }
  }
}
