package io.weir.core.internal.plugin;

import io.weir.core.internal.config.CheckedSettings;
import io.weir.core.internal.host.Deadline;
import io.weir.core.internal.host.ExporterFactory;
import io.weir.core.internal.host.ExporterThread;
import io.weir.core.internal.host.ExporterThread.Environment;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Text;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The exporters that the {@code exporter} setting names. With {@code plugin.watch} they follow
 * their jars: the old one is closed, the new one takes over where it left off, and if that cannot
 * start the old one is started again. After {@link #start}, only the watcher changes them.
 */
public final class NamedExporters implements PluginWatcher.Client {
  private static final String CHOICE = "exporter";

  private final List<Slot> slots = new ArrayList<>();
  private final Environment environment;
  private final CheckedSettings settings;
  private final Problems problems;
  private final boolean watched;
  private final BiConsumer<ExporterThread, @Nullable ExporterThread> launcher;

  @SuppressWarnings("NullAway.Init") // Start sets it, before anything reads it.
  private PluginSearch plugins;

  /** The launcher is given each exporter to start, and the one that it replaces, if any. */
  public NamedExporters(
      Environment environment, BiConsumer<ExporterThread, @Nullable ExporterThread> launcher) {
    this.environment = environment;
    this.settings = environment.settings();
    this.problems = settings.problems();
    this.watched = environment.watchesPlugins();
    this.launcher = launcher;
  }

  /** Starts the wanted ones of these exporters side by side, and waits for them together. */
  public void start(
      PluginSearch.Scope scope, List<String> given, Predicate<ExporterProvider> wanted) {
    List<String> names =
        given.stream()
            .map(name -> name.toLowerCase(Locale.ROOT))
            .filter(name -> !name.equals("nop"))
            .distinct()
            .toList();
    if (watched && scope.folders().isEmpty()) {
      String idle = "plugin.watch has nothing to watch. Set plugin.dir to a folder of plugins.";
      settings.given("plugin.watch").ifPresent(value -> settings.mistake(value, idle));
    }
    search(scope);
    boolean moreToCome = watched && !plugins.names().containsAll(names);
    settings.checkSpelling(plugins.settingNames(), moreToCome, source -> true);
    for (String name : names) {
      Plugin plugin = plugins.named(name).orElse(null);
      if (plugin == null && settings.isStrict() && !watched) {
        throw refusal(unknown(name), List.of());
      }
      if (plugin == null || wanted.test(plugin)) {
        slots.add(new Slot(name, plugin));
      }
    }
    slots.forEach(slot -> launcher.accept(slot.exporter, null));
    Deadline deadline = Deadline.after(environment.startTimeout());
    slots.forEach(slot -> slot.exporter.awaitStart(deadline).ifPresent(slot::failedAtFirst));
    if (watched) {
      PluginWatcher.add(this, scope.folders());
    }
  }

  private void search(PluginSearch.Scope scope) {
    plugins = PluginSearch.of(scope, watched ? this : null);
    plugins.problems().forEach(problems::warn);
  }

  /**
   * Returns an exporter's refusal of these settings as a plain failure, if the engine's values have
   * a part in it. The exporter does not start without them, since they may be what guards it.
   */
  private RuntimeException refusal(SettingException refused, List<Setting<?>> read) {
    if (!settings.isEngines(CHOICE)
        && read.stream().map(Setting::name).noneMatch(settings::isEngines)) {
      return refused;
    }
    read.forEach(settings::get); // This throws if one of the program's own values is bad too.
    return new IllegalStateException(refused.getMessage(), refused);
  }

  private SettingException unknown(String name) {
    String remedy =
        watched
            ? "It starts when its jar arrives in plugin.dir."
            : "Give names with commas between them, or nop for none, or add that exporter's jar to"
                + " the class path or plugin.dir. In a fat jar, merge the META-INF/services files,"
                + " or they overwrite each other.";
    return new SettingException(
        "Unknown exporter %s %s; found %s. %s"
            .formatted(
                Text.quote(Text.withoutCredentials(name)),
                settings.given(CHOICE).map(value -> "in " + value.origin()).orElse("by default"),
                plugins.names(),
                Text.closest(name, plugins.names())
                    .map(meant -> "Did you mean " + meant + "?")
                    .orElse(remedy)));
  }

  @Override
  public void stopChanged() {
    List<String> earlier = plugins.problems();
    search(plugins.scope());
    earlier.stream().filter(it -> !plugins.problems().contains(it)).forEach(problems::resolved);
    slots.forEach(Slot::stopIfChanged);
  }

  @Override
  public void startChanged() {
    slots.stream().filter(slot -> slot.stopped).forEach(Slot::startSuccessor);
    Stream<Plugin> running = slots.stream().map(slot -> slot.plugin).filter(Objects::nonNull);
    PluginLoader.release(
        this, Stream.concat(running, plugins.all().stream()).map(Plugin::loader).toList());
  }

  public void stopWatching(Deadline deadline) {
    if (watched) {
      PluginWatcher.remove(this, deadline);
    }
  }

  /** Lets go of the plugins' loaders, once their exporters have closed. */
  public void release() {
    PluginLoader.release(this, List.of());
  }

  /** One name, and the exporter that has it. */
  private final class Slot {
    final String name;
    @Nullable Plugin plugin;
    ExporterThread exporter;
    boolean stopped;

    // The loader of a version that could not start, so that it is not tried again.
    @Nullable ClassLoader refused;

    Slot(String name, @Nullable Plugin plugin) {
      this.name = name;
      this.plugin = plugin;
      String shown = Text.printable(Text.withoutCredentials(name));
      this.exporter = new ExporterThread(shown, factory(plugin), loaderOf(plugin), environment);
    }

    /** A name that has no plugin gets an exporter too, which fails, and so shows in the status. */
    private ExporterFactory factory(@Nullable Plugin version) {
      if (version != null) {
        return ExporterFactory.of(version);
      }
      SettingException failure = stopped ? removed() : unknown(name);
      return context -> {
        throw failure;
      };
    }

    private SettingException removed() {
      return new SettingException(
          "Its jar has been removed from plugin.dir. It starts again when the jar returns.");
    }

    void failedAtFirst(Throwable failure) {
      if (settings.isStrict() && plugin != null && !exporter.triesAgain()) {
        if (failure instanceof SettingException) {
          String message = settings.hideSecrets(String.valueOf(failure.getMessage()));
          throw refusal(new SettingException(message), plugin.settings());
        }
        // Whoever catches this prints its cause too, in which nothing can be hidden.
        boolean hasSecret = plugin.settings().stream().anyMatch(Setting::isSecret);
        throw new IllegalStateException(exporter.cannotStart(failure), hasSecret ? null : failure);
      }
      exporter.warnOfStart(failure);
    }

    void stopIfChanged() {
      Plugin next = plugins.named(name).orElse(null);
      boolean unusable =
          next == null ? plugin != null && plugins.isDamaged(plugin) : next.loader() == refused;
      if (loaderOf(next) != loaderOf(plugin) && !unusable) {
        stopped = true;
        exporter.close();
      }
    }

    void startSuccessor() {
      Plugin next = plugins.named(name).orElse(null);
      problems.resolved(this);
      refused = null;
      Optional<Throwable> failure = start(next);
      if (failure.isPresent() && next != null && plugin != null) {
        next = goBack(next, plugin);
      } else if (failure.isPresent()) {
        exporter.warnOfStart(failure.get());
      } else if (next != null) {
        problems.log(Level.INFO, "Exporter %s now runs from %s.".formatted(name, next.origin()));
      }
      plugin = next;
      stopped = false;
    }

    /** Returns the version that stays. If the backend is down for both, that is the new one. */
    private Plugin goBack(Plugin failed, Plugin earlier) {
      boolean mayPass = exporter.triesAgain();
      String error = exporter.report().lastError().orElse("");
      Optional<Throwable> failure = start(earlier);
      if (failure.isPresent() && mayPass) {
        start(failed).ifPresent(cause -> exporter.warnOfStart(cause));
        return failed;
      }
      refused = failed.loader();
      problems.warn(this, "Exporter " + name + " cannot start: " + error);
      problems.log(Level.INFO, "Exporter " + name + " goes back to the version that it had.");
      failure.ifPresent(exporter::warnOfStart);
      return earlier;
    }

    /** Returns why this version has failed to start, if it has. */
    private Optional<Throwable> start(@Nullable Plugin version) {
      ExporterThread replaced = exporter;
      exporter = replaced.successor(factory(version), loaderOf(version), version != null);
      launcher.accept(exporter, replaced);
      return exporter.awaitStart(Deadline.after(environment.startTimeout()));
    }
  }

  private static @Nullable ClassLoader loaderOf(@Nullable Plugin plugin) {
    return plugin == null ? null : plugin.loader();
  }
}
