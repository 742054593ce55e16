/* The steps that make a plan, and the rules of theirs that apply/ and direct/ ask for again. */
#pragma once

#include "myhaul/accounts/adapt.h"
#include "plan.h"

/* A connection for each worker, with the session that a load needs, and after them one for the load's lock. */
GPtrArray *mh_preflight_connect(MhLoadPlan *self, GError **error);
/* Fails if the load would disturb its own dump. */
gboolean mh_preflight_source(const MhLoadPlan *self, MhConn *conn, GError **error);
/* Takes the loads that this one resumes or abandons out of the MhJournals. Fails if it would disturb one that runs. */
gboolean mh_preflight_earlier_loads(MhLoadPlan *self, MhConn *conn, GPtrArray *journals, GError **error);
/* Those that the account can read, or none if the load has no database. */
GPtrArray *mh_preflight_journals(const MhLoadPlan *self, MhConn *conn, GError **error);
/* Works out all that is to be done. What is in the way goes into `obstacles`, and is no error. */
gboolean mh_preflight_target(MhLoadPlan *self, MhConn *conn, GError **error);
/* Of a plan that is made. */
MhLoadWork mh_plan_work(const MhLoadPlan *plan);

/* Fills in `identity`. */
void mh_identify_load(MhLoadPlan *plan);
gboolean mh_find_earlier_loads(MhLoadPlan *plan, MhConn *conn, GPtrArray *journals, GError **error);

/* In the order in which preflight.c runs them. */
gboolean mh_check_direct(MhLoadPlan *plan, GError **error);
gboolean mh_overlook_stand_ins(MhLoadPlan *plan, GError **error);
gboolean mh_find_other_tables(MhLoadPlan *plan, GError **error);
gboolean mh_plan_actions(MhLoadPlan *plan, GError **error);
gboolean mh_check_dependencies(MhLoadPlan *plan, GError **error);
gboolean mh_check_reference_systems(MhLoadPlan *plan, GError **error);
gboolean mh_plan_read_only(MhLoadPlan *plan, GError **error);
gboolean mh_report_actions(MhLoadPlan *plan, GError **error);
gboolean mh_plan_staging(MhLoadPlan *plan, GError **error);
gboolean mh_plan_accounts(MhLoadPlan *plan, GError **error);
gboolean mh_plan_tables(MhLoadPlan *plan, GError **error);
gboolean mh_plan_triggers(MhLoadPlan *plan, GError **error);
gboolean mh_plan_foreign_keys(MhLoadPlan *plan, GError **error);
gboolean mh_check_settings(MhLoadPlan *plan, GError **error);
gboolean mh_check_cluster(MhLoadPlan *plan, GError **error);
gboolean mh_plan_sequences(MhLoadPlan *plan, GError **error);
gboolean mh_check_target(MhLoadPlan *plan, GError **error);
gboolean mh_check_staging(MhLoadPlan *plan, GError **error);
gboolean mh_check_privileges(MhLoadPlan *plan, GError **error);
gboolean mh_plan_journal(MhLoadPlan *plan, GError **error);
gboolean mh_plan_routine_grants(MhLoadPlan *plan, GError **error);
gboolean mh_suggest_direct(MhLoadPlan *plan, GError **error);

/* Their parts for one database or table. */
gboolean mh_check_database_collation(MhLoadPlan *plan, const MhObject *database, GError **error);
gboolean mh_plan_stored_table(MhTablePlan *self, GError **error);
gboolean mh_check_special_rows(MhTablePlan *table, GError **error);
gboolean mh_plan_resumption(MhTablePlan *self, GError **error);
/* The name that a table has in this database while it is imported. */
MhObject *mh_import_name_new(const char *database, const char *table);
/* Sets `is_direct`, `fallback_reason`, or both. `referenced` is as for mh_table_steps_new(). */
void mh_direct_choose(MhTablePlan *self, const GPtrArray *referenced);
/* Why the partitions of a table keep it from being imported, or NULL. The caller owns the result. */
char *mh_direct_partition_obstacle(const MhTablePlan *self);
/* Why no table can be imported into this server, or NULL. The caller owns the result. */
char *mh_direct_server_obstacle(const MhServer *server);
/* Whether it is safe to import a table without a key, whose rows InnoDB numbers itself. */
gboolean mh_direct_may_number_rows(const MhServer *server);

/* Whether the account running the load may give this privilege to others. */
gboolean mh_plan_may_grant(const MhLoadPlan *plan, const MhRight *right);
/* Whether the load gives the dump's collation to a database that exists. */
gboolean mh_database_takes_collation(const MhLoadPlan *plan, const MhObject *database);
/* MhObject: each database that a broken object uses, and so may be a stand-in, followed by the stand-ins in it. */
GPtrArray *mh_find_stand_ins(const MhLoadPlan *plan, MhConn *conn, GError **error);
/* Why the target would refuse or change such rows, or NULL. The caller owns the result of both. */
char *mh_special_rows_obstacle(const MhTablePlan *table, const MhSpecialRows *special);
char *mh_row_size_obstacle(const MhTablePlan *table, guint64 size);
/* What --direct would need besides, as sentences that each begin with ". ", or NULL if it would be refused whatever the
 * options. The caller owns the result. */
char *mh_direct_describe_needs(const MhLoadPlan *plan);
/* "table shop.orders: direct", or "…: through SQL, since …". `failure` is why its import failed, or NULL. The caller
 * owns the result. */
char *mh_direct_describe(const MhTablePlan *self, const char *failure);
