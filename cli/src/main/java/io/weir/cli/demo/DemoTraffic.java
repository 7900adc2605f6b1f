package io.weir.cli.demo;

import static java.net.StandardSocketOptions.TCP_NODELAY;

import io.weir.core.Peer;
import io.weir.core.Telemetry;
import io.weir.engine.nio.MeteredSocketChannel;
import io.weir.spi.Direction;
import io.weir.spi.Problems;
import io.weir.spi.RepeatingThread;
import io.weir.spi.Unit;
import java.io.EOFException;
import java.io.IOException;
import java.io.PrintWriter;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Locale;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.DoublePredicate;

/**
 * Exchanges blocks with four peers over loopback, and counts what it has moved without Weir's help.
 * The far end of each connection is a thread that echoes, and is not metered.
 */
final class DemoTraffic {
  static final int SLOW_PEER_MILLIS = 3;

  // A share any larger would leave the sender asleep for most of the run.
  private static final int ROUNDS_PER_SLOW_BLOCK = 128;
  private static final int MIN_BLOCK = 4 << 10;
  private static final int MAX_BLOCK = 32 << 10;

  private final Telemetry telemetry;
  private final long[] bytes = new long[2];
  private final long[] transfers = new long[2];
  private final long limit;

  DemoTraffic(Telemetry telemetry, long limit) {
    this.telemetry = telemetry;
    this.limit = limit;
  }

  /**
   * Runs until the limit, or until it is time to stop, and returns the seconds that it took.
   *
   * @param progress gets a line each second
   */
  double run(DoublePredicate stopsAt, PrintWriter progress) throws IOException {
    long start = System.nanoTime();
    double seconds = 0;
    try (MeteredSocketChannel first = connect("decode-0", 0);
        MeteredSocketChannel second = connect("decode-1", 0);
        MeteredSocketChannel slow = connect("decode-2", SLOW_PEER_MILLIS);
        MeteredSocketChannel fourth = connect("decode-3", 0)) {
      ByteBuffer block = ByteBuffer.allocateDirect(MAX_BLOCK);
      for (long round = 0; total() < limit && !stopsAt.test(seconds); round++) {
        exchange(first, block);
        exchange(second, block);
        if (round % ROUNDS_PER_SLOW_BLOCK == 0) {
          exchange(slow, block);
        }
        exchange(fourth, block);
        int before = (int) seconds;
        seconds = (System.nanoTime() - start) / 1e9;
        if ((int) seconds > before && !stopsAt.test(seconds)) {
          progress.println(describe(seconds));
        }
      }
    } catch (IOException e) {
      throw new IOException("The demo's transfers failed: " + Problems.describe(e), e);
    }
    return (System.nanoTime() - start) / 1e9;
  }

  long bytes(Direction direction) {
    return bytes[direction.ordinal()];
  }

  long transfers(Direction direction) {
    return transfers[direction.ordinal()];
  }

  /** Returns a sentence on what has moved so far. */
  String describe(double seconds) {
    double moved = (double) bytes(Direction.TX) + bytes(Direction.RX);
    return String.format(
        Locale.ROOT,
        "Moved %s in %,d transfers in %.1f s: %s/s, %,.0f transfers/s.",
        Unit.BYTES.format(moved),
        total(),
        seconds,
        Unit.BYTES.format(moved / seconds),
        total() / seconds);
  }

  /** Sends a block and takes it back. Each write and each read is one transfer. */
  private void exchange(MeteredSocketChannel link, ByteBuffer block) throws IOException {
    int size = ThreadLocalRandom.current().nextInt(MIN_BLOCK, MAX_BLOCK + 1);
    int owed = total() < limit ? count(Direction.TX, link.write(block.clear().limit(size))) : 0;
    while (owed > 0 && total() < limit) {
      owed -= count(Direction.RX, link.read(block.clear().limit(owed)));
    }
  }

  private long total() {
    return transfers(Direction.TX) + transfers(Direction.RX);
  }

  private int count(Direction direction, int size) throws EOFException {
    if (size < 0) {
      throw new EOFException("A peer closed its connection.");
    }
    bytes[direction.ordinal()] += size;
    transfers[direction.ordinal()]++;
    return size;
  }

  /** Starts a peer that waits before each answer, and connects to it. */
  private MeteredSocketChannel connect(String name, int delayMillis) throws IOException {
    try (var listener = ServerSocketChannel.open()) {
      listener.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      var near = SocketChannel.open(listener.getLocalAddress()).setOption(TCP_NODELAY, true);
      var far = listener.accept().setOption(TCP_NODELAY, true);
      RepeatingThread.daemon("demo-" + name, () -> echo(far, delayMillis)).start();
      // This handle never closes: the peer's series must stay for the report and for --linger.
      Peer peer = telemetry.peer("tcp", name);
      return MeteredSocketChannel.wrap(near, telemetry, peer.retain());
    }
  }

  private static void echo(SocketChannel socket, int delayMillis) {
    ByteBuffer block = ByteBuffer.allocateDirect(MAX_BLOCK);
    try (socket) {
      while (socket.read(block.clear()) >= 0) {
        if (delayMillis > 0) {
          Thread.sleep(delayMillis);
        }
        socket.write(block.flip());
      }
    } catch (IOException | InterruptedException e) {
      // A run that ends with an answer unread resets the connection.
      System.getLogger("io.weir.cli").log(Level.DEBUG, "A demo peer stopped", e);
    }
  }
}
