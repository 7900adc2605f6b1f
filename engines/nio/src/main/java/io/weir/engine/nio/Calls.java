package io.weir.engine.nio;

import io.weir.core.EventSink;
import io.weir.core.Peer;
import io.weir.core.Transfer;
import io.weir.spi.Direction;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The calls on one channel in one direction. A call takes over the handle of one that has ended, so
 * no more are ever made than there have been threads in the channel at once.
 */
final class Calls {
  /** One call, which belongs to the thread that began it until that closes it. */
  static final class Call implements AutoCloseable {
    final Transfer transfer;
    private final @Nullable Call next;
    private final AtomicBoolean taken = new AtomicBoolean(true);

    private Call(Transfer transfer, @Nullable Call next) {
      this.transfer = transfer;
      this.next = next;
    }

    /** Records it, if it moved bytes. A synchronous call is complete as soon as it is posted. */
    void returned(long bytes) {
      if (bytes > 0) {
        transfer.moved(bytes);
        transfer.posted();
        transfer.done();
      }
    }

    /** Forgets it, unless it was recorded or has failed. */
    @Override
    public void close() {
      transfer.discard();
      // Release pairs with the compare-and-set in begin: it has ended before it is restarted.
      taken.setRelease(false);
    }
  }

  private final EventSink sink;
  private final @Nullable Peer peer;
  private final Direction direction;
  private final @Nullable String id;

  // Two threads that add at once may lose one of their calls from the list, to be made again.
  private volatile @Nullable Call first;

  Calls(EventSink sink, @Nullable Peer peer, Direction direction, @Nullable String id) {
    this.sink = sink;
    this.peer = peer;
    this.direction = direction;
    this.id = id;
  }

  Call begin() {
    for (Call call = first; call != null; call = call.next) {
      // Pairs with close. The first read only spares a busy call's cache line.
      if (!call.taken.get() && call.taken.compareAndSet(false, true)) {
        call.transfer.restart();
        call.transfer.id(id);
        return call;
      }
    }
    var added = new Call(sink.begin(peer, direction).id(id), first);
    first = added;
    return added;
  }
}
