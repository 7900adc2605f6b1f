package io.weir.example.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelProgressiveFuture;
import io.netty.channel.ChannelProgressiveFutureListener;
import io.netty.channel.ChannelProgressivePromise;
import io.netty.channel.ChannelPromise;
import io.netty.channel.FileRegion;
import io.netty.util.concurrent.PromiseNotifier;
import io.weir.core.EventSink;
import io.weir.core.Peer;
import io.weir.core.Telemetry;
import io.weir.core.Transfer;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import java.io.IOException;
import java.net.SocketAddress;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/**
 * Meters one channel. A write is in flight from {@code write} until the socket has taken all of it,
 * so a peer that reads slowly shows in its time, and one that stops reading as stuck. A read has
 * bytes and no time: Netty reads only what has already arrived. Everything here runs on the
 * channel's event loop.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Each returns the promise that it was given.
public final class MeteringHandler extends ChannelDuplexHandler {
  private final Telemetry telemetry;
  private final Recorders recorders;
  private final Queue<Write> writes = new ArrayDeque<>();
  private EventSink sink;
  private @Nullable Peer peer;
  private boolean closedHere;

  MeteringHandler(Telemetry telemetry, Recorders recorders) {
    this.telemetry = telemetry;
    this.recorders = recorders;
    this.sink = telemetry;
  }

  @Override
  public void handlerAdded(ChannelHandlerContext context) {
    sink = recorders.of(context.channel().eventLoop());
    findPeer(context);
  }

  /** A channel may move to another loop, and must not share its old loop's recorder from there. */
  @Override
  public void channelRegistered(ChannelHandlerContext context) {
    sink = recorders.of(context.channel().eventLoop());
    context.fireChannelRegistered();
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    findPeer(context);
    context.fireChannelActive();
  }

  /** This waits for the host's {@code PeerResolver}, so give it none that blocks. */
  private void findPeer(ChannelHandlerContext context) {
    SocketAddress address = context.channel().remoteAddress();
    if (peer == null && address != null) {
      peer = telemetry.peer("tcp", address);
    }
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext context) {
    if (peer != null) {
      peer.close();
    }
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    long bytes = sizeOf(message);
    if (bytes > 0) {
      sink.transfer(peer, Direction.RX, bytes, 0, 0);
    }
    context.fireChannelRead(message);
  }

  @Override
  public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
    long bytes = sizeOf(message);
    if (bytes == 0) {
      context.write(message, promise);
      return;
    }
    var write = new Write(bytes);
    context.write(message, withProgress(context, promise).addListener(write));
    write.transfer.posted();
  }

  /** Returns a promise that is told of each part that the socket takes, and completes this one. */
  private static ChannelProgressivePromise withProgress(
      ChannelHandlerContext context, ChannelPromise promise) {
    if (promise instanceof ChannelProgressivePromise progressive) {
      return progressive;
    }
    ChannelProgressivePromise own = context.newProgressivePromise();
    if (!promise.isVoid()) {
      return PromiseNotifier.cascade(own, promise);
    }
    // A void promise would send its failure through this handler again.
    return own.addListener(
        result -> {
          if (!result.isSuccess()) {
            context.fireExceptionCaught(result.cause());
          }
        });
  }

  @Override
  public void close(ChannelHandlerContext context, ChannelPromise promise) {
    closedHere = true;
    context.close(promise);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    sink.error(peer, statusOf(cause));
    context.fireExceptionCaught(cause);
  }

  private static long sizeOf(Object message) {
    if (message instanceof FileRegion region) {
      return region.count() - region.transferred();
    }
    return message instanceof ByteBuf buffer ? buffer.readableBytes() : 0;
  }

  private ErrorStatus statusOf(Throwable cause) {
    if (cause instanceof CancellationException
        || (closedHere && cause instanceof ClosedChannelException)) {
      return ErrorStatus.CANCELED;
    }
    return cause instanceof IOException ? ErrorStatus.REMOTE_DISCONNECT : ErrorStatus.UNKNOWN;
  }

  /** Only the first in the queue waits for the peer. The others wait for their turn. */
  private final class Write implements ChannelProgressiveFutureListener {
    final Transfer transfer = sink.begin(peer, Direction.TX);
    private final long bytes;
    private long taken;

    Write(long bytes) {
      this.bytes = bytes;
      if (!writes.isEmpty()) {
        transfer.idle();
      }
      writes.add(this);
    }

    @Override
    public void operationProgressed(ChannelProgressiveFuture write, long progress, long total) {
      transfer.moved(progress - taken);
      taken = progress;
    }

    @Override
    public void operationComplete(ChannelProgressiveFuture write) {
      if (write.isSuccess()) {
        transfer.moved(bytes - taken);
        transfer.done();
      } else {
        transfer.fail(statusOf(write.cause()));
      }
      boolean wasFirst = writes.peek() == this;
      writes.remove(this);
      if (wasFirst && !writes.isEmpty()) {
        writes.element().transfer.moved(0);
      }
    }
  }
}
