package io.weir.wire.http;

import static java.util.Comparator.comparingLong;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.weir.spi.Problems;
import io.weir.spi.RepeatingThread;
import java.io.Closeable;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;

/**
 * Accepts connections, each on a daemon thread of its own, and keeps them within limits.
 *
 * <p>The JDK's {@code HttpServer} is not used because it limits connections, request size and time
 * only through JVM-wide properties, which belong to the host. Without them, silent clients could
 * use up the host's descriptors. A full heap also ends its dispatcher for good.
 *
 * <p>Refusing newcomers at the limit would let stalled clients lock Prometheus out, so the longest
 * stalled connection makes way instead. Connections are ended by closing their socket, never by an
 * interrupt, which would close any file that the source happened to be reading.
 */
public final class Listener implements Closeable {
  public static final int MAX_CONNECTIONS = 64;

  /** How long a client may take over its whole request. */
  public static final Duration PATIENCE = Duration.ofSeconds(5);

  // No connection makes way sooner than this, so a burst of healthy clients only queues.
  private static final int GRACE_MILLIS = 100;
  private static final int BACKLOG = 1024;

  private final ServerSocket socket;
  private final Duration patience;
  private final Guard guard;
  private final Function<Request, Response> routes;
  private final RepeatingThread acceptor;
  private final Problems problems = new Problems(Listener.class.getPackageName());
  private final Set<Connection> connections = ConcurrentHashMap.newKeySet();

  /**
   * Binds. Clients wait in the kernel's backlog until {@link #start}.
   *
   * @param name how the names of its threads begin
   * @param routes answers each GET and HEAD, on any thread
   */
  public Listener(
      String name,
      InetSocketAddress address,
      Duration patience,
      Guard guard,
      Function<Request, Response> routes)
      throws IOException {
    this.socket = new ServerSocket(address.getPort(), BACKLOG, address.getAddress());
    this.patience = patience;
    this.guard = guard;
    this.routes = routes;
    this.acceptor = new RepeatingThread(name + "-" + port(), problems, this::acceptOne);
  }

  public void start() {
    acceptor.start();
  }

  public int port() {
    return socket.getLocalPort();
  }

  /** Returns once the port is free. */
  @Override
  public void close() throws IOException {
    acceptor.stop();
    socket.close();
    try {
      acceptor.thread().join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    connections.forEach(this::end);
  }

  private long acceptOne() throws IOException {
    // This also ends a connection whose thread could not be started.
    connections.stream().filter(it -> it.hasOutlasted(patience)).forEach(this::end);
    // With nobody to watch, sleep until someone connects.
    socket.setSoTimeout(connections.isEmpty() ? 0 : GRACE_MILLIS);
    Socket client;
    try {
      client = socket.accept();
    } catch (SocketTimeoutException e) {
      return 0;
    }
    makeRoom();
    var connection = new Connection(client);
    connections.add(connection);
    Thread thread =
        RepeatingThread.daemon(acceptor.thread().getName() + "-client", () -> serve(connection));
    // On a full heap even reporting can fail, and many hosts exit when any thread dies that way.
    thread.setUncaughtExceptionHandler((dying, failure) -> {});
    thread.start();
    return 0;
  }

  private void makeRoom() {
    while (connections.size() >= MAX_CONNECTIONS && !socket.isClosed()) {
      connections.stream()
          .max(comparingLong(Connection::stalledNanos))
          .filter(worst -> worst.stalledNanos() > MILLISECONDS.toNanos(GRACE_MILLIS))
          .ifPresentOrElse(
              this::end, () -> LockSupport.parkNanos(MILLISECONDS.toNanos(GRACE_MILLIS / 10)));
    }
  }

  private void serve(Connection connection) {
    try {
      connection.serve(guard, routes);
    } catch (IOException e) {
      problems.log(Level.DEBUG, "A client left, stalled or failed its TLS handshake: " + e);
    } catch (RuntimeException | Error e) {
      problems.warn(Listener.class, "Cannot serve a connection: " + Problems.describe(e));
    } finally {
      end(connection);
    }
  }

  private void end(Connection connection) {
    connections.remove(connection);
    connection.close();
  }
}
