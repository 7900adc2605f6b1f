package io.weir.wire.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.spi.Problems;
import java.io.BufferedWriter;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.zip.Deflater;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/**
 * Renders snapshots for any number of clients that a guard admits, with one core and one snapshot's
 * memory.
 *
 * <p>A page is finished before any of it is sent, and kept compressed: a slow client then holds a
 * small fraction of the text and no snapshot, and a failure can still be given an error status.
 */
public final class Pages {
  private static final int BUFFER = 16 * 1024;
  private static final int MAX_KEPT = 4;
  private static final Pattern GZIP = Pattern.compile("(?i)^gzip");

  /** Takes a snapshot with the ids that a trusted client, or any other, may see, and renders it. */
  public interface View<T> {
    void write(boolean trusted, T out) throws IOException;
  }

  /** Requests with equal keys get equal pages of one snapshot. */
  private record Key(String path, String query, String contentType, boolean trusted) {}

  private final Guard guard;
  private final Problems problems = new Problems(Pages.class.getPackageName());
  private final AtomicLong begun = new AtomicLong();
  private final Map<Key, Page> latest = new HashMap<>();

  public Pages(Guard guard) {
    this.guard = guard;
  }

  /** Answers with a fresh view, if the client may see one. */
  public Response answer(Request request, String contentType, View<OutputStream> view) {
    if (guard.mayBeRebound(request)) {
      return Response.text(
          "403 Forbidden",
          "A browser may not read this endpoint by that name, which could be another site's. Use"
              + " its address, its short name or localhost, or give the endpoint a token.");
    }
    try {
      if (!guard.admits(request.header("authorization"), problems)) {
        return Response.text("401 Unauthorized", "Send the bearer token.")
            .with("WWW-Authenticate: Bearer realm=\"weir\"");
      }
      boolean trusted = request.isLocal() || guard.token() != null;
      var key = new Key(request.path(), request.query(), contentType, trusted);
      boolean gzip = request.quality("accept-encoding", GZIP.asPredicate()) > 0;
      Response response = fresh(key, view).response(gzip);
      problems.resolved(request.path());
      return response.with("Content-Type: " + contentType).with("Vary: Accept, Accept-Encoding");
    } catch (IOException | RuntimeException | Error e) {
      problems.warn(
          request.path(),
          "Requests for " + request.path() + " fail with status 500: " + Problems.describe(e));
      return Response.text(Response.FAILED, "No metrics; the server's log says why.");
    }
  }

  /** Answers in the same way with JSON. The view must flush what it writes. */
  public Response json(Request request, View<Writer> view) {
    return answer(
        request,
        "application/json; charset=utf-8",
        (trusted, out) ->
            view.write(trusted, new BufferedWriter(new OutputStreamWriter(out, UTF_8))));
  }

  /** Returns a page of a snapshot taken after this call began. Callers that queue share one. */
  private Page fresh(Key key, View<OutputStream> view) throws IOException {
    // Pairs with the increment in render: a higher serial means a snapshot taken after this read.
    long before = begun.get();
    synchronized (latest) {
      Page page = latest.get(key);
      if (page == null || page.serial <= before) {
        page = render(view, key.trusted());
        if (latest.size() == MAX_KEPT) {
          latest.clear(); // A query can ask for any number of views.
        }
        latest.put(key, page);
      }
      return page;
    }
  }

  private Page render(View<OutputStream> view, boolean trusted) throws IOException {
    long serial = begun.incrementAndGet();
    var bytes = new ByteArrayOutputStream(BUFFER);
    try (var gzip = new FastGzip(bytes)) {
      view.write(trusted, gzip);
      gzip.finish();
      return new Page(serial, bytes.toByteArray(), gzip.plainLength());
    }
  }

  /** One rendering. */
  @SuppressWarnings("ArrayRecordComponent") // Nothing changes or compares a page.
  private record Page(long serial, byte[] gzipped, long plainLength) {
    Response response(boolean gzip) throws IOException {
      InputStream body = new ByteArrayInputStream(gzipped);
      return gzip
          ? new Response(Response.OK, "", gzipped.length, body).with("Content-Encoding: gzip")
          : new Response(Response.OK, "", plainLength, new GZIPInputStream(body, BUFFER));
    }
  }

  private static final class FastGzip extends GZIPOutputStream {
    FastGzip(OutputStream out) throws IOException {
      super(out, BUFFER);
      def.setLevel(Deflater.BEST_SPEED);
    }

    long plainLength() {
      return def.getBytesRead();
    }
  }
}
