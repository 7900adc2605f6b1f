package io.weir.wire.history;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparing;
import static java.util.Comparator.naturalOrder;
import static java.util.stream.Collectors.joining;

import com.google.gson.stream.JsonWriter;
import io.weir.spi.Finding;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import io.weir.wire.FindingJson;
import io.weir.wire.SnapshotJson;
import io.weir.wire.TransferJson;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.zip.GZIPInputStream;

/**
 * One cause, and all that any host saw of it.
 *
 * @param sightings at least one. The first explains the incident best, and the rest are by time.
 */
public record Incident(List<Sighting> sightings) {
  /** Returns a bare array in the form of {@link FindingJson}, with more fields. */
  public static String json(List<Incident> incidents) {
    return FindingJson.array(incidents.stream().map(Incident::fields).toList());
  }

  /** Returns a name that is fit for a URL, and the same each time that the history is read. */
  public String id() {
    return began().toEpochMilli() + "-" + Integer.toHexString(finding().culprit().hashCode());
  }

  /** Returns the finding that explains it best. */
  public Finding finding() {
    return sightings.get(0).finding();
  }

  /** Returns when a host first noticed it. */
  public Instant began() {
    return sightings.stream().map(Sighting::began).min(naturalOrder()).orElseThrow();
  }

  /** Returns when it ended, or else the last time at which it is known to have stood. */
  public Instant lastSeen() {
    return sightings.stream().map(Sighting::lastSeen).max(naturalOrder()).orElseThrow();
  }

  /** Returns its end, or nothing if it still stood when one of its writers last wrote. */
  public Optional<Instant> ended() {
    boolean open =
        sightings.stream()
            .anyMatch(it -> it.open() && sightings.stream().noneMatch(it::isContinuedBy));
    return open ? Optional.empty() : Optional.of(lastSeen());
  }

  /** Returns the hosts that saw it. */
  public List<String> hosts() {
    return sightings.stream().map(Sighting::host).filter(it -> !it.isEmpty()).distinct().toList();
  }

  /** Returns the transfers behind it, each as it was last seen. */
  public List<ListedTransfer> transfers() {
    Map<List<Object>, ListedTransfer> latest = new LinkedHashMap<>();
    sightings.stream()
        .sorted(comparing(Sighting::began))
        .flatMap(it -> it.transfers().stream())
        .forEach(it -> latest.put(List.of(it.agent(), it.serial()), it));
    return List.copyOf(latest.values());
  }

  /**
   * Loads what each host saw when the incident began there, as one snapshot. It is empty if the
   * history has made room since. It has ids, also after {@link #withoutTransferIds}.
   */
  public Optional<Snapshot> snapshot() throws IOException {
    var writers = new HashSet<List<Object>>();
    List<Snapshot> loaded = new ArrayList<>();
    for (Sighting it : sightings.stream().sorted(comparing(Sighting::began)).toList()) {
      Path file = it.snapshot().filter(Files::isRegularFile).orElse(null);
      if (file != null && writers.add(List.of(it.host(), it.writerStarted()))) {
        try (var bytes = Files.newInputStream(file);
            var in = new InputStreamReader(new GZIPInputStream(bytes), UTF_8)) {
          loaded.add(SnapshotJson.read(in));
        }
      }
    }
    // A collector that was restarted has the agents of the one before it, which must not add up.
    var seen = new HashSet<Labels>();
    Snapshot.Builder all = Snapshot.builder();
    loaded.stream()
        .flatMap(it -> it.agents().stream())
        .filter(agent -> seen.add(agent.labels()))
        .forEach(all::add);
    return loaded.stream().findFirst().map(first -> all.build(first.epochNanos()));
  }

  /** Returns the same incident, but with no id in its findings or its transfers. */
  public Incident withoutTransferIds() {
    return new Incident(sightings.stream().map(Sighting::withoutTransferIds).toList());
  }

  private String fields() {
    var transfers = new StringWriter();
    try {
      TransferJson.write(transfers(), new JsonWriter(transfers));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return "%s,\"began\":%s,\"ended\":%s,\"last_seen\":%s,\"id\":\"%s\",\"hosts\":[%s],\"seen\":[%s],\"transfers\":%s"
        .formatted(
            FindingJson.fields(finding()),
            quote(began()),
            ended().map(Incident::quote).orElse("null"),
            quote(lastSeen()),
            id(),
            hosts().stream().map(Text::quote).collect(joining(",")),
            sightings.stream().map(Incident::object).collect(joining(",")),
            transfers);
  }

  private static String object(Sighting it) {
    return "{%s,\"host\":%s,\"began\":%s,\"ended\":%s}"
        .formatted(
            FindingJson.fields(it.finding()),
            Text.quote(it.host()),
            quote(it.began()),
            it.open() ? "null" : quote(it.lastSeen()));
  }

  private static String quote(Instant time) {
    return Text.quote(EntryJson.text(time));
  }
}
