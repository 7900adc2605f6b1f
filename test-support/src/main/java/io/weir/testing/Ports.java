package io.weir.testing;

import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Loopback ports for servers that cannot be given port 0.
 *
 * <p>A port that the kernel chose can go to any other socket before the server binds it, so these
 * lie below the kernel's range. Holding the UDP port of the same number until the JVM ends keeps
 * other tests, in any process, from choosing it too.
 */
public final class Ports {
  private static final int FIRST = 20_000;
  private static final int END = 30_000;
  private static final List<DatagramSocket> claims = new ArrayList<>();

  private Ports() {}

  /** Returns a TCP port that nothing uses, and that no other test will be given. */
  public static synchronized int free() {
    IOException refusal = null;
    for (int tries = 0; tries < 100; tries++) {
      int port = ThreadLocalRandom.current().nextInt(FIRST, END);
      var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
      try (var probe = new Socket()) {
        probe.bind(address);
        claims.add(new DatagramSocket(address));
        return port;
      } catch (IOException e) {
        refusal = e;
      }
    }
    throw new IllegalStateException("No free port between " + FIRST + " and " + END, refusal);
  }
}
