package io.weir.exporter.prometheus;

import io.weir.spi.Snapshot;
import io.weir.wire.FindingJson;
import io.weir.wire.SnapshotJson;
import io.weir.wire.TransferJson;
import io.weir.wire.http.Pages;
import io.weir.wire.http.Request;
import io.weir.wire.http.Response;
import java.io.IOException;
import java.io.Writer;
import java.util.Set;
import java.util.function.Consumer;

/** What each path but the page's answers. It knows no socket, and any thread may call it. */
final class Routes {
  static final String METRICS = "/metrics";
  static final String HEALTH = "/-/healthy";

  /** What an endpoint serves. */
  interface Source {
    /** Gives a snapshot with the ids that a trusted client, or any other, may see. */
    Snapshot snapshot(boolean trusted);
  }

  private interface Json {
    void write(Snapshot snapshot, Writer out) throws IOException;
  }

  private final Source source;
  private final PageLayout layout;
  private final Pages pages;
  private final Consumer<String> warn;

  // A small page can succeed where the full one ran out of memory, so it clears no such failure.
  // Written by metrics and read by health; they publish nothing else.
  private volatile boolean fullScrapeFailed;
  private volatile boolean lastScrapeFailed;

  Routes(Pages pages, PageLayout layout, Source source, Consumer<String> warn) {
    this.source = source;
    this.layout = layout;
    this.pages = pages;
    this.warn = warn;
  }

  Response answer(Request request) {
    return switch (request.path()) {
      case METRICS -> metrics(request);
      case HEALTH -> health();
      case "/findings" ->
          json(
              request,
              (all, out) -> out.append(FindingJson.of(all.findings())).append('\n').flush());
      case "/snapshot" -> json(request, SnapshotJson::write);
      case "/transfers" -> json(request, (all, out) -> TransferJson.write(all.transfers(), out));
      default ->
          Response.text(
              "404 Not Found",
              "The metrics are at /metrics, beside /findings, /transfers, /snapshot and the page at /ui.");
    };
  }

  private Response metrics(Request request) {
    Format format = Format.negotiate(request);
    Set<String> names = Set.copyOf(request.parameters("name[]"));
    Response response =
        pages.answer(
            request,
            format.contentType,
            (trusted, out) ->
                new MetricsPage(source.snapshot(trusted), layout, format, warn).write(names, out));
    boolean failed = response.status().equals(Response.FAILED);
    if (failed || response.status().equals(Response.OK)) {
      lastScrapeFailed = failed;
      if (names.isEmpty()) {
        fullScrapeFailed = failed;
      }
    }
    return response;
  }

  private Response json(Request request, Json json) {
    return pages.json(request, (trusted, out) -> json.write(source.snapshot(trusted), out));
  }

  /** This path is open to all, because a kubelet's probe cannot read a token from a file. */
  private Response health() {
    return !lastScrapeFailed && !fullScrapeFailed
        ? Response.text(Response.OK, "Healthy.")
        : Response.text("503 Service Unavailable", "The last scrape failed; the log says why.");
  }
}
