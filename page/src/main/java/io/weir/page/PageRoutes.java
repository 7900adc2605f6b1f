package io.weir.page;

import static java.time.temporal.ChronoUnit.SECONDS;

import io.weir.page.PageData.Reading;
import io.weir.spi.Problems;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import io.weir.wire.history.Entry.Pulse;
import io.weir.wire.history.History;
import io.weir.wire.history.Incident;
import io.weir.wire.http.Guard;
import io.weir.wire.http.Pages;
import io.weir.wire.http.Request;
import io.weir.wire.http.Response;
import java.io.IOException;
import java.io.Writer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What {@value #PATH} and each path under it answers. Any thread may call it. */
public final class PageRoutes {
  public static final String PATH = "/ui";

  private final PageSource source;
  private final Pages present;
  private final Pages past;

  /**
   * The present takes its turn among a server's other pages. A long history must delay no scrape.
   */
  public PageRoutes(Guard guard, Pages present, PageSource source) {
    this.source = source;
    this.present = present;
    this.past = new Pages(guard);
  }

  /** Returns whether a request is one to {@link #answer}. */
  public static boolean takes(Request request) {
    return request.path().equals(PATH) || request.path().startsWith(PATH + "/");
  }

  /** Every link is relative, so that the page also works under a proxy's prefix. */
  public Response answer(Request request) {
    String rest = request.path().substring(PATH.length());
    return switch (rest) {
      case "" -> PageFiles.answer("index.html");
      case "/" -> Response.redirect(".." + PATH);
      case "/now" ->
          present.json(
              request,
              (trusted, out) -> source.now(trusted, request.query().equals("first")).write(out));
      case "/history" -> past.json(request, (trusted, out) -> writePast(request, trusted, out));
      default -> PageFiles.answer(rest.substring(1));
    };
  }

  private void writePast(Request request, boolean trusted, Writer out) throws IOException {
    PageData data;
    try {
      data = readPast(request.parameters("incident"), source.showsIds(trusted));
    } catch (IOException e) {
      // An empty list of incidents would pass for an all-clear.
      out.append("{\"problem\":" + Text.quote(Problems.describe(e)) + "}\n").flush();
      return;
    }
    data.write(out);
  }

  /** Returns the incident of that id, or with none the list of all. */
  private PageData readPast(List<String> id, boolean showsIds) throws IOException {
    History history = source.past();
    Stream<Incident> all =
        history.incidents().stream().map(it -> showsIds ? it : it.withoutTransferIds());
    if (id.isEmpty()) {
      return new PageData(List.of(), notes(history), List.of(), all.toList());
    }
    Incident incident =
        all.filter(it -> id.contains(it.id()))
            .findFirst()
            .orElseThrow(() -> new IOException("The history has no such incident."));
    Optional<Snapshot> snapshot =
        incident.snapshot().map(it -> showsIds ? it : it.withoutTransferIds());
    return new PageData(
        List.of(incident.finding()),
        snapshot.isPresent() ? List.of() : List.of("The history has no snapshot of this incident."),
        snapshot.stream().map(it -> Reading.of(it)).toList(),
        List.of(incident));
  }

  /** An all-clear says how much it rests on. */
  private static List<String> notes(History history) {
    var notes = new ArrayList<>(history.notes());
    List<Pulse> pulses = history.pulses();
    if (history.incidents().isEmpty() && !pulses.isEmpty()) {
      notes.add(
          "The history has seen %s transfers, from %s to %s."
              .formatted(
                  pulses.stream().mapToLong(Pulse::transfers).sum(),
                  pulses.get(0).time().truncatedTo(SECONDS),
                  pulses.get(pulses.size() - 1).time().truncatedTo(SECONDS)));
    }
    return notes;
  }
}
