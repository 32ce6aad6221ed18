import java.sql.*;
import java.util.concurrent.*;

/** What a JDBC tool does and beeline does not. Arguments: a URL, admin's token, an endless query. */
public class JdbcTour {
  public static void main(String[] arguments) throws Exception {
    Class.forName("org.apache.hive.jdbc.HiveDriver");
    try (Connection connection = DriverManager.getConnection(arguments[0], "admin", arguments[1])) {
      timeOut(connection.createStatement(), arguments[2]);
      cancel(connection.createStatement(), arguments[2]);
      readValues(connection.createStatement());
      browse(connection.getMetaData());
      if (connection.getMetaData().getDriverMajorVersion() >= 4) newerCalls(connection);
    }
  }

  static void timeOut(Statement statement, String endless) throws SQLException {
    statement.setQueryTimeout(1);
    try {
      statement.execute(endless);
    } catch (SQLException error) {
      System.out.println(error.getClass().getSimpleName());
    }
  }

  static void cancel(Statement statement, String endless) throws Exception {
    var hive = (org.apache.hive.jdbc.HiveStatement) statement;
    var cancelling = Executors.newSingleThreadExecutor();
    cancelling.submit(() -> {
      // Before the statement has its handle, the driver would drop the cancel.
      var handle = hive.getClass().getDeclaredField("stmtHandle");
      handle.setAccessible(true);
      while (isUnset(handle.get(hive))) Thread.sleep(20);
      statement.cancel();
      return null;
    });
    try {
      statement.execute(endless);
    } catch (SQLException error) {
      System.out.println(error.getMessage());
    }
    cancelling.shutdown();
  }

  static boolean isUnset(Object handle) {
    return handle == null || handle.equals(java.util.Optional.empty());
  }

  static void readValues(Statement statement) throws SQLException {
    ResultSet row = statement.executeQuery(
        "SELECT true, CAST(5 AS BIGINT), CAST(1.5 AS DECIMAL(5,2)), DATE '2027-01-04', "
            + "TIMESTAMP '2027-01-04 05:06:07.25', array(1, 2)");
    row.next();
    for (int place = 1; place <= row.getMetaData().getColumnCount(); place++) {
      Object value = row.getObject(place);
      System.out.println(value.getClass().getSimpleName() + " " + value);
    }
  }

  static void newerCalls(Connection connection) throws Exception {
    connection.setClientInfo("ApplicationName", "tour");
    System.out.println("client " + connection.getClientInfo("ApplicationName"));
    var statement = (org.apache.hive.jdbc.HiveStatement) connection.createStatement();
    System.out.println("SET has rows: " + statement.execute("SET hive.exec.parallel=true"));
    System.out.println("started: " + statement.executeAsync("SELECT 1"));
    // The old driver, which this is compiled against too, has no such method.
    String id = (String) statement.getClass().getMethod("getQueryId").invoke(statement);
    System.out.println("has an id: " + !id.isEmpty());
    statement.close();
  }

  static void browse(DatabaseMetaData catalog) throws SQLException {
    for (ResultSet found = catalog.getSchemas(null, "sy%"); found.next(); ) {
      System.out.println("schema " + found.getString("TABLE_SCHEM"));
    }
    for (ResultSet found = catalog.getFunctions(null, null, "upper"); found.next(); ) {
      System.out.println("function " + found.getString("FUNCTION_NAME"));
    }
  }
}
