package io.weir.nixl.store;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.weir.nixl.BadFileException;
import io.weir.nixl.FileSignature;
import io.weir.nixl.FileState;
import io.weir.nixl.Listing;
import io.weir.nixl.NixlFiles;
import io.weir.spi.Labels;
import io.weir.spi.Setting;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiPredicate;

/**
 * What the {@code prometheus_mp} stores in one folder held at one moment. Reading changes nothing.
 *
 * <p>A store is served while its writer holds its lock, and after that while its last heartbeat is
 * within the stale time.
 */
public final class StoreFolder {
  /** The most stores that are served at once. */
  public static final int LIMIT = 2048;

  private final Map<Path, Store> served = new LinkedHashMap<>();
  private final Map<Labels, List<Path>> byLabels = new HashMap<>();
  private final Map<Path, FileState> states = new HashMap<>();
  private final Map<Path, IOException> unreadable = new LinkedHashMap<>();
  private final List<Path> abandoned = new ArrayList<>();
  private final Listing listing;

  /** The listing's labels go on every series, unless the store has its own value for one. */
  public StoreFolder(Listing listing, long ttlNanos, int limit, BiPredicate<Path, Store> wanted) {
    this.listing = listing;
    for (Path file : listing.files()) {
      try {
        Store store = Store.read(file);
        if (!wanted.test(file, store)) {
          states.put(file, FileState.IDLE);
        } else if (!store.isFresh(ttlNanos) && !NixlFiles.isLocked(file)) {
          states.put(file, FileState.STALE);
          abandoned.add(file);
        } else if (served.size() == limit) {
          states.put(file, FileState.WAITING);
        } else {
          serve(file, store);
        }
      } catch (NoSuchFileException deletedMeanwhile) {
        // A store that has gone is in no state.
      } catch (IOException e) {
        states.put(file, FileState.SKIPPED);
        unreadable.put(file, e);
        boolean malformed =
            e instanceof BadFileException && Files.isRegularFile(file, NOFOLLOW_LINKS);
        if (malformed && !NixlFiles.isLocked(file)) {
          abandoned.add(file);
        }
      }
    }
  }

  /** Reads every store in a folder. A bad one is left out, and listed in {@link #problems}. */
  public static StoreFolder read(Path folder, Duration staleTtl) throws IOException {
    var listing = new Listing(folder, Labels.EMPTY, NixlFiles.list(folder, FileSignature.STORE));
    return new StoreFolder(listing, Setting.nanos(staleTtl), LIMIT, (file, store) -> true);
  }

  /**
   * Live stores of equal labels are added up. But a restarted container has the pid, name and host
   * of its ended predecessor, whose file sorts first. Their sum would fall when the older store
   * went stale, and Prometheus would count what remained a second time.
   */
  private void serve(Path file, Store store) {
    List<Path> twins =
        byLabels.computeIfAbsent(store.labels(Labels.EMPTY), it -> new ArrayList<>());
    for (Path ended : twins.stream().filter(twin -> !NixlFiles.isLocked(twin)).toList()) {
      twins.remove(ended);
      served.remove(ended);
      states.put(ended, FileState.STALE);
    }
    if (twins.stream().map(served::get).allMatch(store::hasSameBounds)) {
      twins.add(file);
      served.put(file, store);
      states.put(file, FileState.EXPORTED);
    } else {
      states.put(file, FileState.SKIPPED);
      unreadable.put(file, new BadFileException("a store with its labels has other bucket bounds"));
    }
  }

  /** Returns NIXL's series for every store that is served. */
  public Snapshot snapshot() {
    Snapshot.Builder snapshot = Snapshot.builder();
    served().forEach(store -> snapshot.add(store.agent(listing.labels())));
    return snapshot.build();
  }

  public Collection<Store> served() {
    return served.values();
  }

  /** Returns the state of each file. */
  public Collection<FileState> states() {
    return states.values();
  }

  public Map<Path, IOException> unreadable() {
    return unreadable;
  }

  /** Returns what to say if some stores found no room. */
  public Optional<String> overLimit() {
    String message =
        "Some stores in %s are left out, because the limit on agents is reached. Shorten"
                .formatted(NixlFiles.show(listing.folder()))
            + " mp.stale.ttl, or spread the agents over several folders and ports.";
    return states.containsValue(FileState.WAITING) ? Optional.of(message) : Optional.empty();
  }

  /** Returns the stale and the malformed stores that no writer holds, which NIXL would delete. */
  public List<Path> abandoned() {
    return abandoned;
  }

  /** Returns a line for each file that was left out, with the cause. */
  public List<String> problems() {
    List<String> problems = new ArrayList<>();
    unreadable.forEach((file, cause) -> problems.add(NixlFiles.skipped(file, cause)));
    if (NixlFiles.isOver(listing.files())) {
      problems.add(NixlFiles.tooMany(listing.folder()));
    }
    overLimit().ifPresent(problems::add);
    return problems;
  }
}
