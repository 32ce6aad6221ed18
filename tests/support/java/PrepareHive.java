import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import javassist.ClassPool;

/** What is done once to the jars of Hive. Arguments: the schema's script, and the folder to fill. */
public class PrepareHive {
  public static void main(String[] arguments) throws Exception {
    Path home = Path.of(arguments[1]);
    makeMetastore(Path.of(arguments[0]), home.resolve("metastore"));
    bindJettyToLoopback(home.resolve("classes"));
  }

  static void makeMetastore(Path script, Path database) throws Exception {
    String statements = Files.readString(script).replaceAll("(?m)--.*$", "");
    try (var derby = DriverManager.getConnection("jdbc:derby:" + database + ";create=true")) {
      derby.setAutoCommit(false);
      for (String statement : statements.split(";")) {
        if (!statement.isBlank()) derby.createStatement().execute(statement);
      }
      derby.commit();
    }
    try {
      DriverManager.getConnection("jdbc:derby:;shutdown=true");
    } catch (java.sql.SQLException stopped) {
      if (!"XJ015".equals(stopped.getSQLState())) throw stopped;  // Derby's word for success.
    }
  }

  /** Hive's HTTP transport gives Jetty no host, so Jetty would listen on every interface. */
  static void bindJettyToLoopback(Path classes) throws Exception {
    var connector = ClassPool.getDefault().get("org.eclipse.jetty.server.AbstractNetworkConnector");
    connector.getDeclaredMethod("getHost").setBody("return \"127.0.0.1\";");
    connector.writeFile(classes.toString());
  }
}
