package io.weir.wire.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.net.Socket;
import java.time.Duration;
import java.util.function.Function;

/**
 * A client's socket, and how long it has kept us waiting. One thread serves it, and any other may
 * ask about it or close it.
 */
final class Connection {
  private static final long NOT_WAITING = Long.MIN_VALUE;
  private static final int CHUNK = 32 * 1024;

  // Left to itself, the kernel takes megabytes from us for each client that never reads.
  private static final int SEND_BUFFER = 128 * 1024;

  // The kernels wake a writer only when a large part of their buffers is free, so a steady reader
  // at 6 kB/s looks stalled for half a minute at a time.
  private static final int READING_PATIENCE = 12;

  private final Socket plain;
  // Written by the connection's thread, read by the acceptor's; they publish nothing else.
  private volatile long waitingSince = System.nanoTime();
  private volatile boolean responding;

  Connection(Socket plain) {
    this.plain = plain;
  }

  /** Answers the connection's one request. */
  void serve(Guard guard, Function<Request, Response> routes) throws IOException {
    plain.setTcpNoDelay(true);
    plain.setSendBufferSize(SEND_BUFFER);
    Socket socket = guard.wrap(plain);
    InputStream in = new BufferedInputStream(socket.getInputStream());
    boolean withBody = true;
    Response response;
    try {
      Request request = Request.read(in, plain.getInetAddress());
      waitingSince = NOT_WAITING; // The delay is ours now.
      withBody = !request.method().equals("HEAD");
      response =
          request.method().matches("GET|HEAD")
              ? routes.apply(request)
              : Response.text("405 Method Not Allowed", "Use GET or HEAD.")
                  .with("Allow: GET, HEAD");
    } catch (ProtocolException e) {
      response = Response.text("400 Bad Request", String.valueOf(e.getMessage()));
    }
    responding = true;
    send(response, withBody, socket.getOutputStream());
    // Closing over unread input sends a reset, which can cost the client the response.
    socket.shutdownOutput();
    in.readNBytes(4 * Request.MAX_BYTES);
  }

  private void send(Response response, boolean withBody, OutputStream out) throws IOException {
    try (InputStream body = response.body()) {
      byte[] part = response.head().getBytes(UTF_8);
      for (; part.length > 0; part = body.readNBytes(withBody ? CHUNK : 0)) {
        waitingSince = System.nanoTime();
        out.write(part);
      }
    }
  }

  long stalledNanos() {
    long since = waitingSince;
    return since == NOT_WAITING ? 0 : System.nanoTime() - since;
  }

  boolean hasOutlasted(Duration patience) {
    return stalledNanos() > patience.toNanos() * (responding ? READING_PATIENCE : 1);
  }

  /** Closes the plain socket, which never blocks; closing the TLS layer above it could. */
  void close() {
    try {
      plain.close();
    } catch (IOException ignored) {
      // The descriptor is released all the same.
    }
  }
}
