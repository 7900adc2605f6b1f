package io.weir.collector.tap;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;
import static java.util.Comparator.comparingLong;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.weir.collector.kind.CollectorContext;
import io.weir.collector.kind.CollectorSettings;
import io.weir.collector.kind.FileKind;
import io.weir.collector.kind.TappedNames;
import io.weir.nixl.BadFileException;
import io.weir.nixl.FileState;
import io.weir.nixl.Listing;
import io.weir.nixl.NixlFiles;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The tap's files, which are opened for each snapshot and never written. A file is read for the
 * last time as soon as its agent ends. From then on its totals are among the {@link TappedAgents},
 * and the file is one of the {@link SpentFiles}, so neither waits for the other or for a scraper.
 */
public final class TapFileKind implements FileKind {
  /** The tap reuses a link that has been idle for a minute, so each is read sooner than that. */
  private static final long READING_PAUSE = SECONDS.toNanos(20);

  private static final String AT_LIMIT = "tap limit";

  /** A file that has not had its last reading. Until its header has been read, it is skipped. */
  private static final class Entry {
    final Labels folderLabels;
    Path path;
    FileState state = FileState.SKIPPED;
    TappedNames.@Nullable Agent identity;
    long startEpochNanos;
    boolean seenAlive;
    @Nullable TappedAgent agent;

    /**
     * The file stays open while its agent has a place, to be watched, and read if it is deleted.
     */
    @Nullable FileChannel held;

    Entry(Path path, Labels folderLabels) {
      this.path = path;
      this.folderLabels = folderLabels;
    }
  }

  private final Map<Path, Entry> files = new LinkedHashMap<>();
  private final CollectorContext context;
  private final TappedAgents agents;
  private final SpentFiles spent;
  private final TapTails tails;
  private long lastReading;

  public TapFileKind(CollectorContext context) {
    this.context = context;
    this.agents = new TappedAgents(context);
    this.spent = new SpentFiles(context);
    this.tails = new TapTails(context);
    this.lastReading = context.now();
  }

  public TapTails tails() {
    return tails;
  }

  @Override
  public void update(List<Listing> listings) {
    Map<Path, Labels> listed = new LinkedHashMap<>();
    listings.forEach(it -> it.files().forEach(path -> listed.put(path, it.labels())));
    for (Entry entry : List.copyOf(files.values())) {
      if (!listed.containsKey(entry.path) && (entry.agent == null || Files.notExists(entry.path))) {
        deleted(entry);
      }
    }
    spent.forgetDeleted(listed.keySet());
    tails.forgetDeleted(listed.keySet());
    listed.keySet().removeIf(spent::has);
    listed.forEach((path, folder) -> files.computeIfAbsent(path, it -> new Entry(it, folder)));
    files.values().stream().filter(entry -> entry.identity == null).forEach(this::identify);
    settle();
    context.tapped().publish(files.values().stream().flatMap(it -> Stream.ofNullable(it.identity)));
  }

  /** When room is short, the tap may delete an ended agent's file before it is seen to end. */
  private void deleted(Entry entry) {
    if (entry.agent != null && entry.held != null) {
      try (TapFile file = TapFile.ofDeleted(entry.path, entry.held)) {
        if (entry.agent.isOf(file)) {
          entry.agent.read(file, context.now());
        }
      } catch (IOException ignored) {
        // The last reading stands.
      }
      String message =
          "The tap file %s was deleted before its agent was seen to end, so that agent counts as"
                  .formatted(NixlFiles.show(entry.path))
              + " ended. Leave tap files to Weir, which deletes those of ended agents.";
      context.problems().warn("deleted tap file", message);
    }
    end(entry);
  }

  /** Lets go of a file. Its agent's last reading stands. */
  private void end(Entry entry) {
    if (files.remove(entry.path) == null) {
      return;
    }
    if (entry.agent != null && entry.identity != null) {
      agents.end(entry.agent);
      context.tapped().addEnded(entry.identity);
      tails.end(entry.path);
    }
    NixlFiles.release(entry.held);
  }

  private void identify(Entry entry) {
    try (TapFile file = TapFile.open(entry.path)) {
      entry.identity = file.identity();
      entry.startEpochNanos = file.startEpochNanos();
      entry.state = FileState.WAITING;
    } catch (IOException e) {
      skip(entry, e);
    }
  }

  /** Gives out places, oldest first, and takes the last reading of each agent that has ended. */
  private void settle() {
    List<Entry> known =
        files.values().stream()
            .filter(entry -> entry.state != FileState.SKIPPED)
            .sorted(comparingLong(entry -> entry.startEpochNanos))
            .toList();
    for (Entry entry : known) {
      boolean ended = !NixlFiles.isLocked(entry.path);
      entry.seenAlive |= !ended;
      if (entry.agent == null && (ended || agents.hasPlace())) {
        admit(entry);
      }
      if (ended) {
        read(entry);
      } else if (entry.agent != null && entry.held != null) {
        entry.agent.watch(entry.held, context.now());
      }
    }
    if (files.values().stream().noneMatch(entry -> entry.state == FileState.WAITING)) {
      context.problems().resolved(AT_LIMIT);
    } else if (!agents.hasPlace()) {
      String message =
          "Not every tap file fits among the %s that can be exported, so the rest wait. Raise %s,"
                  .formatted(agents.limit(), CollectorSettings.AGENT_LIMIT)
              + " of which that is an eighth, and the heap with it.";
      context.problems().warn(AT_LIMIT, message);
    }
  }

  private void admit(Entry entry) {
    try (TapFile file = TapFile.open(entry.path)) {
      entry.held = FileChannel.open(entry.path, READ, NOFOLLOW_LINKS);
      entry.agent = agents.add(file, entry.folderLabels);
      entry.state = FileState.EXPORTED;
      Labels labels = entry.agent.labels();
      labels.get(Labels.AGENT_INSTANCE).ifPresent(it -> rename(entry, file.nameWith(it)));
      tails.follow(entry.path, labels);
    } catch (IOException e) {
      NixlFiles.release(entry.held);
      skip(entry, e);
    }
  }

  /** The next collector would otherwise move a namesake's totals onto its predecessor's series. */
  private void rename(Entry entry, String name) {
    try {
      Path renamed = Files.move(entry.path, entry.path.resolveSibling(name));
      files.remove(entry.path);
      entry.path = renamed;
      files.put(renamed, entry);
    } catch (IOException e) {
      String remedy =
          " Its agent's series may leap when the collector restarts. Let the collector write to its"
              + " folder.";
      context
          .problems()
          .warn("unrenamed tap file", NixlFiles.cannot("rename", entry.path, e) + remedy);
    }
  }

  /** An agent that has been read keeps its place and its totals, since the cause may pass. */
  private void skip(Entry entry, IOException cause) {
    entry.state = FileState.SKIPPED;
    if (entry.agent == null) {
      entry.identity = null;
    }
    if (!(cause instanceof NoSuchFileException)) {
      context.skipped().add(entry.path, cause);
    }
  }

  @Override
  public void tick() {
    settle();
    spent.sweep(files.size());
    agents.tick();
    if (context.now() - lastReading >= READING_PAUSE) {
      readAll();
    }
  }

  private void readAll() {
    lastReading = context.now();
    List.copyOf(files.values()).forEach(this::read);
  }

  private void read(Entry entry) {
    TappedAgent agent = entry.agent;
    if (agent == null) {
      return;
    }
    try (TapFile file = TapFile.open(entry.path)) {
      if (!agent.isOf(file)) {
        end(entry);
        throw new BadFileException("it was overwritten");
      }
      agent.read(file, context.now());
      entry.state = FileState.EXPORTED;
      context.skipped().remove(entry.path);
      warnOfGaps(entry.path, file);
      if (file.hasEnded()) {
        end(entry);
        long lastCall = file.epochNanos(file.word(TapLayout.Header.LAST_CALL));
        spent.add(entry.path, entry.seenAlive ? 0 : Snapshot.now() - lastCall);
      }
    } catch (IOException e) {
      agent.forgetPresent();
      if (e instanceof BadFileException && !NixlFiles.isLocked(entry.path)) {
        end(entry);
      }
      skip(entry, e);
    }
  }

  private void warnOfGaps(Path path, TapFile file) {
    if (file.word(TapLayout.Header.MISSING) > 0) {
      String message =
          "Some transfers are missing from the totals in %s, since its engine holds over 30,000 handles"
                  .formatted(NixlFiles.show(path))
              + " or too many prepared lists. Have it release those that it no longer needs.";
      context.problems().warn("missing transfers", message);
    }
    List<String> off = file.partsOff();
    if (!off.isEmpty()) {
      String message =
          "The tap in %s does not know all of this NIXL, so it leaves out %s. What it can see"
                  .formatted(NixlFiles.show(path), String.join(" and ", off))
              + " still counts. The tap knows NIXL 1.0 to 1.5.2.";
      context.problems().warn(off, message);
    }
  }

  @Override
  public void appendTo(Snapshot.Builder snapshot, Consumer<FileState> states) {
    readAll();
    agents.appendTo(snapshot);
    files.values().forEach(entry -> states.accept(entry.state));
    spent.states().forEach(states);
    long unread = files.values().stream().filter(it -> it.state != FileState.EXPORTED).count();
    snapshot.add(
        Metrics.COLLECTOR_UNREAD_TAPS, context.labels(), context.startEpochNanos(), unread);
  }

  @Override
  public boolean isEmpty() {
    return files.isEmpty() && agents.isEmpty();
  }

  @Override
  public void close() {
    files.values().forEach(entry -> NixlFiles.release(entry.held));
    spent.deleteOverdue();
  }
}
